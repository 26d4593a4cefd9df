-- Notes an at-most-once call of an agent before it is made, or takes the note back.
-- Delegated runs share their parent's notes, or delegating again would be a way to repeat a call.
-- request: run, step, attempt, token, digest (of the tool and its arguments), call (names it), undo
-- answer:  result: first, interrupted (an earlier attempt began this very call), repeat or rejected

local run, todo = held_attempt()
if not run and request.undo then run, todo = awaited_attempt(request.token) end
if not run then return reply({result = 'rejected'}) end

-- `retry --from` of the step, in either run, leaves the earlier notes behind.
local is_delegated = run.parent and not run.depth
local owner = (todo.attemptsCleared or 0) == 0 and is_delegated and load_run(run.parent) or run
local cleared = load_todo(owner, request.step).attemptsCleared or 0
local hash, field = key('run', owner.id), table.concat({'began', request.step, cleared, request.digest}, ':')
local call, earlier = run.id .. ':' .. request.call, read_json(hash, field)

if earlier and earlier.call ~= call then return reply({result = 'repeat'}) end
if earlier and earlier.token ~= request.token then return reply({result = 'interrupted'}) end
if request.undo then
  redis.call('HDEL', hash, field)
else
  redis.call('HSET', hash, field, cjson.encode({call = call, token = request.token}))
end
save_run(owner)
return reply({result = 'first'})
