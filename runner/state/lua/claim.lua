-- Claims the next due step of a queue, which goes from pending or failed to in_progress.
-- request: queue, token, lease, limits
-- answer:  claim, with its payloads; or dueIn, if a step is due later

return reply(claim_next(request.queue, request.token))
