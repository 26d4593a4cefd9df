-- any unfinished state -> cancelled, for one batch of a run's todos.
-- The first call fences the whole run off. If its caller dies, upkeep makes the later calls.
-- request: run, batch, resume (true to go on with a cancel, and never to begin one)
-- answer:  result: cancelled, more, or ended (it had ended before)

local run = load_run(request.run)
if not run or has_ended(run) or (request.resume and not run.cancelFrom) then
  redis.call('SREM', key('cancelling'), request.run)
  return reply({result = 'ended'})
end

go_on_when_full()
begin_cancel(run)
local room = request.batch
while room > 0 and run.cancelFrom do
  local node, todo = load_node(run, run.cancelFrom), load_todo(run, run.cancelFrom)
  local items, has_more = cancel_items(run, node, room)
  if has_more then break end
  local finished = todo.status == 'done' or todo.status == 'cancelled'
    or (todo.status == 'failed' and not todo.nextAttemptAt)
  if not finished then
    move(run, node, todo, 'cancelled', 'cancelled', withdraw(run, node, todo))
  end
  run.cancelFrom, room = node.next, room - items - 1
end

if run.cancelFrom then
  save_run(run)
else
  redis.call('SREM', key('cancelling'), run.id)
  end_run(run, 'cancelled')
end
return reply({result = run.cancelFrom and 'more' or 'cancelled'})
