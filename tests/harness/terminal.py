"""A pseudo-terminal that keeps all that is written to it."""
import fcntl
import os
import select
import struct
import termios


class Terminal:
    def __init__(self) -> None:
        self.master, self.slave = os.openpty()
        self.path = os.ttyname(self.slave)
        self.text = ""
        self.resize(30)

    def resize(self, rows: int, columns: int = 80) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self) -> str:
        watch = select.poll()
        watch.register(self.master, select.POLLIN)
        while watch.poll(0):
            self.text += os.read(self.master, 65536).decode(errors="replace")
        return self.text

    def close(self) -> None:
        os.close(self.master)
        os.close(self.slave)
