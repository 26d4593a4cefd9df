import time

from runner import tool


@tool
def add_one(n: int, seconds: float = 0) -> int:
    if seconds:
        time.sleep(seconds)
    return n + 1
