"""The shop's FastAPI application. Each order is a run, whose key is the order's number."""

from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from runner import AsyncClient, BriefrunError, WaitTimeoutError

briefrun = AsyncClient()


@asynccontextmanager
async def lifespan(_: FastAPI):
    async with briefrun:
        await briefrun.add("order.md")
        yield


app = FastAPI(lifespan=lifespan)


class Order(BaseModel):
    customer: str
    product: str
    quantity: int


@app.exception_handler(BriefrunError)
async def refuse(_: Request, error: BriefrunError):
    return JSONResponse({"detail": str(error)}, error.http_status)


@app.put("/orders/{number}")
async def place(number: str, order: Order):
    input = {"order": number, "product": order.product, "quantity": order.quantity}
    run = await briefrun.start("order", input, key=number, labels={"customer": order.customer})
    return {"run": run.id}


@app.post("/orders/{number}/payment")
async def pay(number: str):
    await briefrun.send("payment", key=number, id=number)
    return {"paid": True}


@app.get("/orders/{number}/invoice")
async def invoice(number: str):
    found = await briefrun.runs(workflow="order", key=number)
    if not found:
        raise HTTPException(404, "There is no such order.")
    run = await briefrun.get(found[0].id)
    try:
        state = await run.wait(timeout=60)
    except WaitTimeoutError:
        return {"status": "open"}
    return {"status": state.status, "invoice": state.output}
