"""The smallest useful root filesystem."""

from .oci import Layer
from .processes import run
from .programs import program


def busybox_layer():
    layer = Layer()
    layer.copy("/bin/busybox", program("busybox"), 0o755)
    for applet in sorted(set(run(program("busybox"), "--list").stdout.split()) - {"busybox"}):
        layer.link(f"/bin/{applet}", "busybox")
    layer.folder("/tmp", 0o1777)
    layer.file("/etc/passwd", "root:x:0:0::/:/bin/sh\napp:x:1000:1000::/tmp:/bin/sh\n")
    layer.file("/etc/group", "root:x:0:\napp:x:1000:\n")
    return layer.pack()
