"""usage: timed.py ROUNDS

Each round takes 100 ms, split 50:30:20 among functions that print "timed NAME NANOSECONDS".
"""
import os
import sys
import zlib
from time import thread_time_ns

NOISE = os.urandom(1 << 20)


def half(end):
    while thread_time_ns() < end:
        value = 0
        for i in range(5000):
            value = (value * 31 + i) & 0xffff


def third(end):
    while thread_time_ns() < end:
        zlib.crc32(NOISE)


def fifth(end):
    while thread_time_ns() < end:
        sorted(NOISE[:4000])


def measure(function, milliseconds):
    start = thread_time_ns()
    function(start + milliseconds * 1000000)
    print("timed", function.__name__, thread_time_ns() - start)


def main():
    print("pid", os.getpid())
    for _ in range(int(sys.argv[1])):
        measure(half, 50)
        measure(third, 30)
        measure(fifth, 20)


main()
