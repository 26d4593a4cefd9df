"""What is done in Redis for a worker that cannot act, because one of its tools holds the GIL."""

from runner.state.server import Server

KILLER_FOR = 3600


def renew_all(server: Server, worker: str, lease: float) -> None:
    server.call("renew_all", worker=worker, lease=int(lease * 1000))


def mark_as_killer(server: Server, tool: str, worker: str) -> None:
    """Have the tool's steps run in child processes, as after it has killed one."""
    server.send("SET", server.key("killer", tool), worker, "EX", str(KILLER_FOR))
