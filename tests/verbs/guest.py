"""An emulated x86-64 guest whose kernel has Soft-RoCE. It has no disk and no network card: it boots from one archive
that holds the programs and the libraries that they load."""
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sennit-verbs"
MODULES = ["veth", "crc32_generic", "ib_uverbs", "rdma_ucm", "rdma_rxe"]
MODULE_FILES = re.compile(r"/kernel/(crypto|lib|net|fs/configfs|drivers/infiniband|drivers/net/veth).*\.ko")


class Unavailable(Exception):
    """This host lacks something that the guest needs."""


def tool(name: str) -> Path:
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if found is None:
        raise Unavailable(f"{name} is not installed (tools/install-packages verbs)")
    return Path(found)


def output_of(command: list[str | Path], **how: object) -> str:
    done = subprocess.run(command, text=True, capture_output=True, stdin=subprocess.DEVNULL, **how)
    if done.returncode != 0:
        raise Unavailable(f"`{' '.join(map(str, command))}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def unpack_kernel(package: Path, folder: Path) -> None:
    """Leaves the image, and the modules under names that sort into the order for loading them."""
    modules: dict[str, bytes] = {}
    with subprocess.Popen([tool("dpkg-deb"), "--fsys-tarfile", package], stdout=subprocess.PIPE) as unpacking:
        with tarfile.open(fileobj=unpacking.stdout, mode="r|") as members:
            for member in filter(tarfile.TarInfo.isfile, members):
                name = Path(member.name).name
                if name.startswith("vmlinuz"):
                    (folder / "vmlinuz").write_bytes(members.extractfile(member).read())
                elif MODULE_FILES.search(member.name):
                    code = members.extractfile(member).read()
                    module = name.split(".")[0].replace("-", "_")
                    modules[module] = lzma.decompress(code) if name.endswith(".xz") else code
    if "rdma_rxe" not in modules:
        raise Unavailable(f"{package.name} has no Soft-RoCE driver")
    order: list[str] = []

    def require(name: str) -> None:
        if name in order or name not in modules:  # the rest are built in
            return
        for needed in re.search(rb"depends=([^\0]*)", modules[name])[1].decode().split(","):
            require(needed.replace("-", "_"))
        order.append(name)

    for name in MODULES:
        require(name)
    for place, name in enumerate(order):
        (folder / f"{place:02}-{name}.ko").write_bytes(modules[name])


def kernel() -> Path:
    """The folder with Debian's current kernel, which is downloaded once and never installed."""
    folder = CACHE / "kernel"
    if not folder.exists():
        offer = output_of([tool("apt-cache"), "depends", "linux-image-amd64"], env={**os.environ, "LC_ALL": "C"})
        package = re.search(r"Depends: (linux-image-\S+)", offer)
        if package is None:
            raise Unavailable("apt offers no linux-image-amd64")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            output_of([tool("apt-get"), "-qq", "download", package[1]], cwd=scratch)
            unpacked = Path(scratch) / "kernel"
            unpacked.mkdir()
            unpack_kernel(next(Path(scratch).glob("*.deb")), unpacked)
            unpacked.rename(folder)
    return folder


class Image:
    """The guest's files. Those from the host keep their paths."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        for module in kernel().glob("*.ko"):
            self.files[f"/modules/{module.name}"] = module.read_bytes()
        self.files["/init"] = Path(__file__).with_name("init").read_bytes()
        self.add_program(tool("busybox"), at="/bin/busybox")
        self.add_program(tool("ip"), at="/sbin/ip")  # BusyBox's cannot name both ends of a veth
        self.add_program(tool("rdma"), at="/bin/rdma")

    def add(self, path: Path, at: str | None = None) -> None:
        self.files[at or os.path.normpath(path)] = path.read_bytes()

    def add_program(self, path: Path, environment: dict[str, str] | None = None, at: str | None = None) -> None:
        """With its libraries, and the Soft-RoCE plug-in of the libibverbs among them."""
        self.add(path, at)
        variables = {**os.environ, **(environment or {})}
        listing = subprocess.run(["ldd", path], text=True, capture_output=True, env=variables)
        for library in map(Path, re.findall(r"(/\S+) \(0x", listing.stdout)):
            self.add(library)
            if library.name.startswith("libibverbs.so") and not path.name.startswith("librxe"):
                home = library.resolve().parent
                plug_ins = list(home.glob("libibverbs/librxe-*.so"))
                if not plug_ins:
                    raise Unavailable(f"{library} has no Soft-RoCE plug-in (tools/install-packages verbs)")
                self.add_program(plug_ins[0], environment)
                for settings in (Path("/etc"), home.parent / "etc"):
                    self.files[f"{settings}/libibverbs.d/rxe.driver"] = b"driver rxe\n"

    def archive(self) -> Iterator[bytes]:
        """In cpio's "newc" format, which the kernel unpacks."""
        folders = sorted({str(folder) for name in self.files for folder in Path(name).parents} - {"/"})
        entries = [(name, 0o040755, b"") for name in folders]
        entries += [(name, 0o100755, data) for name, data in self.files.items()]
        for number, (name, mode, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")]):
            path = name.lstrip("/").encode() + b"\0"
            fields = [number, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0]
            head = b"070701" + b"".join(b"%08x" % field for field in fields) + path
            yield from (head, bytes(-len(head) % 4), data, bytes(-len(data) % 4))


def console_of(image: Image, script: str, seconds: int) -> Iterator[str]:
    """Boots, runs the shell script, and gives the lines that it prints. The emulator ends at the deadline, and also
    if the caller stops reading."""
    image.files["/script"] = script.encode()
    with tempfile.NamedTemporaryFile(prefix="sennit-verbs-") as archive:
        archive.writelines(image.archive())
        archive.flush()
        command = ["timeout", "--foreground", "-k", "5", str(seconds), tool("qemu-system-x86_64"), "-nodefaults",
                   "-accel", "tcg,thread=multi", "-cpu", "Nehalem", "-smp", "2", "-m", "4G", "-display", "none",
                   "-serial", "stdio", "-no-reboot", "-kernel", kernel() / "vmlinuz", "-initrd", archive.name,
                   "-append", "console=ttyS0 quiet loglevel=3 panic=-1 softlockup_panic=1 mitigations=off "
                   "cryptomgr.notests"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              errors="replace") as emulator:
            try:
                yield from (line.rstrip() for line in emulator.stdout)
            finally:
                emulator.terminate()
