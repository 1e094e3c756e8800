from __future__ import annotations


class Error(Exception):
    """A failure of hwtally. errno is the positive value of those that <hwtally/error.h> lists."""

    errno: int
    cause: str
    remedy: str

    def __init__(self, errno: int, cause: str, remedy: str) -> None:
        super().__init__(errno, cause, remedy)
        self.errno = errno
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause
