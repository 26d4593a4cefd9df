-- Records an agent's at-most-once call before it is made, or removes that record. A delegated run
-- shares its parent's records, so that delegating again cannot repeat a call.
-- request: run, step, attempt, token, writes, digest (of the tool and its arguments), call (names it),
--          undo
-- answer:  result: first, interrupted (an earlier attempt began this very call), repeat or rejected;
--          owner (the run that has the record)

local run, todo, attempt = current_attempt()
if not run and request.undo then run, todo, attempt = awaited_attempt(request.token) end
if not run then return reply({result = 'rejected'}) end

-- After `retry --from` of this step, in either run, the earlier records no longer count.
local owner = (todo.attemptsCleared or 0) == 0 and run.call and load_run(run.parent) or run
local cleared = load_todo(owner, request.step).attemptsCleared or 0
local field = table.concat({'began', request.step, cleared, request.digest}, ':')
local call, earlier = run.id .. ':' .. request.call, read_json(hash_of(owner), field)

if earlier and earlier.call ~= call then return reply({result = 'repeat'}) end
if earlier and earlier.token ~= request.token then return reply({result = 'interrupted'}) end
allow_writes_when_full()
put_field(owner, field, not request.undo and cjson.encode({call = call, token = request.token}))
attempt.writes = request.writes + 1
store_todo(run, request.step, todo)
return reply({result = 'first', owner = owner.id})
