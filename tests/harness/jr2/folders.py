"""Instance folders in the shapes that users have."""

from tests.harness.doubles.orchestrator_package import make_instance, write_files

MODEL = "anthropic/claude-sonnet-4-5"
DOCKERFILE = "FROM scratch\nCOPY . /context\n"
MODEL_SECRET = '{ name: "ANTHROPIC_API_KEY", value: process.env.ANTHROPIC_API_KEY }'
SCAFFOLD = f"""{{
  git: {{ credentials: [{{ match: "*", token: "JR2_GIT_TOKEN", sshKey: "jr2-git-ssh" }}] }},
  secrets: [{MODEL_SECRET}],
}}"""


def config(expression):
    return f'import {{ defineConfig }} from "@jr2/orchestrator";\nexport default defineConfig({expression});\n'


def workflow(expression):
    return f"""
import {{ agent, jr2Setup, push, workspace }} from "@jr2/orchestrator";
const of = (actors: object) => jr2Setup({{ actors }}).createMachine({{ id: "m", states: {{}} }});
const context = (name: string) => import.meta.resolve(`../images/${{name}}`);
export const machine = {expression};
"""


def task(options="", actors="", model=MODEL, repo="https://git.example.com/acme/app.git"):
    """A Workflow that is one Workspace."""
    body = f'of({{ coder: agent({{ model: "{model}" }}), {actors} }})'
    return workflow(f'workspace({body}, {{ repos: {{ app: "{repo}" }}, {options} }})')


def chat(model=MODEL):
    """A Workflow with one menu Agent."""
    return workflow(f'of({{ writer: agent({{ model: "{model}", workspace: "none" }}) }})')


def make_folder(path, settings=SCAFFOLD, files=None, **workflows):
    folder = make_instance(path, config=config(settings), workflows=workflows or {"task": task(), "chat": chat()})
    write_files(folder, files or {})
    return folder


def make_scaffold(path, settings=SCAFFOLD, files=None, **workflows):
    """With the `images/default` that every new Instance has."""
    return make_folder(path, settings, {"images/default/Dockerfile": DOCKERFILE, **(files or {})}, **workflows)


def everything_under(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())
