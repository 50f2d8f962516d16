"""Compiles a form for sm_90, and reads the machine code of its `patch` kernel."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from weakform.cli import main as weakform_command

ROOT = Path(__file__).resolve().parents[2]
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w+\s+)?([\w.]+)\s*(.*?)\s*;")


class Instruction(NamedTuple):
    address: int
    opcode: str
    operands: str

    def is_a(self, *names):
        return self.opcode.split(".")[0] in names


class MachineCode(NamedTuple):
    registers: int
    instructions: list[Instruction]

    def count(self, *names):
        return sum(instruction.is_a(*names) for instruction in self.instructions)

    def loops(self):
        for last in self.instructions:
            target = last.is_a("BRA") and int(last.operands.split()[-1], 16)
            if target and target < last.address:
                yield [i for i in self.instructions if target <= i.address <= last.address]

    def summing_loop(self):
        """The shortest that reads the tables' words and adds in shared memory."""
        wanted = {"LDG.E.U16", "DADD", "STS"}
        has_all = (
            loop for loop in self.loops() if all(any(i.opcode.startswith(w) for i in loop) for w in wanted)
        )
        return min(has_all, key=len)

    def computing_loop(self):
        """The shortest that has all the arithmetic of a tensor. Loops within it count once."""
        products = self.count("DFMA", "DMUL")
        return min(
            self.loops(), key=lambda loop: (products - sum(i.is_a("DFMA", "DMUL") for i in loop), len(loop))
        )


def dependent_loads(loop):
    """The longest chain of loads from global memory in which each needs the one before."""
    depth_of = {}
    for instruction in loop:
        target, _, sources = instruction.operands.partition(",")
        numbers = re.findall(r"\bR(\d+)(\.64)?", sources)
        read = [int(number) + k for number, wide in numbers for k in range(2 if wide else 1)]
        depth = max((depth_of.get(register, 0) for register in read), default=0) + instruction.is_a("LDG")
        if written := re.fullmatch(r"R(\d+)", target):
            for k in range(2 if re.search(r"\.(64|WIDE)|^D", instruction.opcode) else 1):
                depth_of[int(written[1]) + k] = depth
        depth_of[None] = max(depth_of.get(None, 0), depth)
    return depth_of[None]


def tool(name):
    found = shutil.which(name) or shutil.which(f"/usr/local/cuda/bin/{name}")
    if not found:
        raise SystemExit(f"{name} was not found. conda-forge has it as cuda-{name}.")
    return found


def compile_for_h100(form_file):
    """The text of a form file, whose form is `a`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "form.ufl").write_text(form_file)
        (folder / "weakform").symlink_to(ROOT)
        weakform_command(
            ["compile", str(folder / "form.ufl"), "--target", "cuda", "--strategy", "patch", "-o", name]
        )

        def run(*command):
            return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

        run(tool("nvcc"), "-std=c++20", "-arch=sm_90", "-cubin", "-I.", "form.cu")
        usage = run(tool("cuobjdump"), "-res-usage", "form.cubin")
        kernel, registers = re.search(r"Function (\w+_patch):\s+REG:(\d+)", usage).groups()
        listing = run(tool("cuobjdump"), "-sass", "-fun", kernel, "form.cubin")
    found = INSTRUCTION.findall(listing)
    return MachineCode(int(registers), [Instruction(int(at, 16), *rest) for at, *rest in found])
