"""What the Python programs share of the contract in ../programs.ts."""

import sys


def read_records():
    return [line.split(b"\t") for line in sys.stdin.buffer.read().splitlines()]


def print_record(partition, offset, key, value):
    sys.stdout.buffer.write(b"%d\t%d\t%s\t%s\n" % (partition, offset, key, value))


def run(*commands):
    broker, name, *arguments = sys.argv[1:]
    {command.__name__: command for command in commands}[name](broker, *arguments)
