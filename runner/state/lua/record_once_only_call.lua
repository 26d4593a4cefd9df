-- Records an agent's at-most-once call before it is made, or removes that record. A delegated run
-- shares its parent's records, so that delegating again cannot repeat a call.
-- request: run, step, attempt, token, digest (of the tool and its arguments), call (names it), undo
-- answer:  result: first, interrupted (an earlier attempt began this very call), repeat or rejected

local run, todo = current_attempt()
if not run and request.undo then run, todo = awaited_attempt(request.token) end
if not run then return reply({result = 'rejected'}) end

-- After `retry --from` of this step, in either run, the earlier records no longer count.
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
