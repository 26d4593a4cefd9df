-- Claims due steps of a queue, which go from pending or failed to in_progress. It takes one or, from a
-- long queue, a share that leaves enough for the other workers.
-- request: queue, tokens (as many as the worker can use), lease, limits
-- answer:  answers, for the first of the tokens: each has a claim, with its payloads; or dueIn, if a
--          step is due later. more (the share was larger than the tokens or the room allowed)

local due = redis.call('ZCOUNT', key('ready', request.queue), '-inf', now)
local others = math.max(redis.call('ZCARD', key('workers')) - 1, 0)
local share = math.max(math.floor(due / (1 + 4 * others)), 1)

-- A request that is repeated must give all the steps that it claimed before.
local last_claimed = 0
for position, step in ipairs(redis.call('HMGET', key('claims', worker_of(request.tokens[1])), unpack(request.tokens))) do
  if step then last_claimed = position end
end

local answers, texts = {}, {}
for position, token in ipairs(request.tokens) do
  if position > last_claimed and (position > share or room <= 0) then break end
  answers[position] = claim_next(request.queue, token, texts)
  if position >= last_claimed and not answers[position].claim then
    return reply({answers = answers, more = answers[position].dueIn == 0}, texts)
  end
end
-- A long queue has more steps than wake-ups.
if share > 1 and redis.call('EXISTS', messages_key(request.queue)) == 0 then want_wake_ups(request.queue, 1) end
return reply({answers = answers, more = #answers < share}, texts)
