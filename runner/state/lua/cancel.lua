-- Cancels one batch of a run's unfinished todos. The first call fences the whole run. If the caller
-- dies, housekeeping makes the remaining calls. The run's clean-ups then run, unless it had not
-- begun or this is its second cancel.
-- request: run, batch, resume (true to go on with a cancel, and never to begin one)
-- answer:  result: cancelled, more, or ended (it had ended before)

local run = load_run(request.run)
if not run or has_ended(run) or (request.resume and not run.cancelFrom) then
  redis.call('SREM', key('cancelling'), request.run)
  return reply({result = 'ended'})
end

allow_writes_when_full()
run.cancelAll = run.cancelled or run.status == 'pending' or nil
for token in pairs(run.cancelAll and run.lingering or {}) do
  stop_awaiting(run, token)
  redis.call('PUBLISH', key('worker', worker_of(token)), token)
  if not run.lingering then break end
end
begin_cancel(run)
local room = request.batch
while room > 0 and run.cancelFrom do
  local node, todo = load_node(run, run.cancelFrom), load_todo(run, run.cancelFrom)
  local items = 0
  if is_fenced(run, node.id) then
    local has_more
    items, has_more = cancel_items(run, node, room)
    if has_more then break end
    if not todo_has_ended(todo) then
      set_status(run, node, todo, 'cancelled', 'cancelled', withdraw_or_await(run, node, todo))
    end
  end
  run.cancelFrom, room = node.next, room - items - 1
end

if not run.cancelFrom then
  redis.call('SREM', key('cancelling'), run.id)
  for _, id in ipairs(run.cancelled and redis.call('SMEMBERS', key('leaving', run.id)) or {}) do
    local child = load_run(id)
    if not child.cancelled then child.awaited = nil end -- A second cancel waits for no call.
    begin_cancel(child)
    save_run(child)
  end
  run.cancelled = true
  run.troubled = run.tidies or run.awaited
  run.mayTidy = run.troubled
  cancel_delegates(run)
end
save_or_end_run(run)
return reply({result = run.cancelFrom and 'more' or 'cancelled'})
