-- Writes fields of a run's hash, such as a transcript or subtasks, for a step's current attempt.
-- request:  run, step, attempt, token, serial (counts this attempt's writes), erase (fields),
--           usage, afterCancel (it records how a call ended, so an awaited attempt may write it too)
-- payloads: the events to add to the journal (a JSON list), then fields and values
-- answer:   accepted

local run, todo, attempt = current_attempt()
if not run and request.afterCancel then run, todo, attempt = awaited_attempt(request.token) end
if not run then return reply({accepted = false}) end
if request.serial <= (attempt.notes or 0) then return reply({accepted = true}) end

allow_writes_when_full()
attempt.notes = request.serial
write_pairs(key('run', run.id), 2, #ARGV - 2)
for _, field in ipairs(request.erase) do
  redis.call('HDEL', key('run', run.id), field)
end
if request.usage then
  count_usage(run, request.usage)
  count_usage(todo, request.usage)
  for name, amount in pairs(request.usage) do count(amount, name .. ' ' .. run.workflow) end
end
local is_item = todo.edition ~= nil
if todo.told or not is_item then add_events(run, payload(1)) end
store_todo(run, request.step, todo)
save_run(run)
return reply({accepted = true})
