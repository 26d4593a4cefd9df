"""LangGraph in the caller, with its PostgreSQL checkpointer and `durability="sync"`."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from process import OPTIONS, add_one, answer_with
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool


class State(TypedDict):
    n: int
    left: int
    seconds: float


def step(state):
    return {"n": add_one(state["n"], state["seconds"]), "left": state["left"] - 1}


def run(n, steps, seconds):
    config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": steps + 5}
    state = {"n": n, "left": steps, "seconds": seconds}
    return graphs[n % len(graphs)].invoke(state, config, durability="sync")["n"]


options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
pool = ConnectionPool(OPTIONS.url, min_size=20, open=True, kwargs=options)
pool.wait()
PostgresSaver(pool).setup()
builder = StateGraph(State).add_node("step", step).add_edge(START, "step")
builder.add_conditional_edges("step", lambda state: "step" if state["left"] else END)
# A saver takes its callers one at a time, so there are as many as threads.
graphs = [builder.compile(checkpointer=PostgresSaver(pool)) for _ in range(OPTIONS.concurrency)]
threads = ThreadPoolExecutor(OPTIONS.concurrency)
answer_with(lambda inputs, *rest: list(threads.map(lambda n: run(n, *rest), inputs)))
