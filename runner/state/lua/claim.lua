-- pending or failed -> in_progress, for the oldest due step of a queue.
-- request: queue, token, lease, limits
-- answer:  claim, with its payloads; or dueIn, if a step is due later

return reply(claim_next(request.queue, request.token))
