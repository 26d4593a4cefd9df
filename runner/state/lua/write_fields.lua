-- Writes fields of a run's hash, such as a transcript or subtasks, for a step's current attempt.
-- request:  run, step, attempt, token, writes (how many it has made before), erase (fields),
--           usage, afterCancel (it records how a call ended, so an awaited attempt may write it too)
-- payloads: the events to add to the journal (a JSON list), then fields and values
-- answer:   accepted

local run, todo, attempt = current_attempt()
if not run and request.afterCancel then run, todo, attempt = awaited_attempt(request.token) end
if not run then return reply({accepted = false}) end
if request.writes < (attempt.writes or 0) then return reply({accepted = true}) end

allow_writes_when_full()
attempt.writes = request.writes + 1
for position = 2, #ARGV - 2, 2 do put_field(run, payload(position), payload(position + 1)) end
for _, field in ipairs(request.erase) do put_field(run, field, nil) end
if request.usage then
  count_usage(run, request.usage)
  count_usage(todo, request.usage)
  for name, amount in pairs(request.usage) do count(amount, name .. ' ' .. run.workflow) end
end
local is_item = todo.edition ~= nil
if todo.isInJournal or not is_item then add_events(run, payload(1)) end
store_todo(run, request.step, todo)
return reply({accepted = true})
