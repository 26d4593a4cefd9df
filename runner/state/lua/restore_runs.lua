-- Replaces runs by their checkpoints, or removes them. A large run takes several calls.
-- request:  parts: each has an id; isFirst; how many payloads are its `fields` and its `entries`; and
--           if it is the last, its `open` items. The header is in the last part.
-- payloads: fields and values, and then journal entries, for each part
-- answer:   result: restored or no_plan

if request.plan and not load_outline(request.plan) then return reply({result = 'no_plan'}) end
allow_writes_when_full()

local position = 1
for _, part in ipairs(request.parts) do
  if part.isFirst then remove_run(part.id) end
  call_with_payloads('HSET', run_key('run', part.id), position, position + part.fields - 1)
  hold_values(part.id, position, position + part.fields - 1)
  position = position + part.fields
  call_with_payloads('RPUSH', run_key('journal', part.id), position, position + part.entries - 1)
  position = position + part.entries
  for _, id in ipairs(part.open) do redis.call('SADD', open_key(part, string.match(id, '^[^.]*')), id) end
  if part.createdAt then
    use_plan(request.plan, 1)
    redis.call('ZADD', key('runs'), part.createdAt, part.id)
  end
end
return reply({result = 'restored'})
