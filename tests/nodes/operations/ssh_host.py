"""An SSH server on loopback that stands for a bastion. It prints its port, and runs each command in a shell."""

import asyncio
import sys

import asyncssh


async def run_command(session):
    pipe = asyncio.subprocess.PIPE
    shell = await asyncio.create_subprocess_shell(session.command, stdin=pipe, stdout=pipe, stderr=pipe)

    async def feed():
        shell.stdin.write(await session.stdin.read())
        shell.stdin.close()

    feeding = asyncio.create_task(feed())
    output, errors = await asyncio.gather(shell.stdout.read(), shell.stderr.read())
    session.stdout.write(output)
    session.stderr.write(errors)
    session.exit(await shell.wait())
    feeding.cancel()


async def serve(client_key):
    server = await asyncssh.listen(
        "127.0.0.1",
        0,
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
        authorized_client_keys=asyncssh.import_authorized_keys(client_key),
        process_factory=run_command,
        encoding=None,
    )
    print(server.get_port(), flush=True)
    # Until the test closes the pipe, or dies.
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
