-- Marks an unfinished step or item as done, with the reason `skipped`. A failed run then goes on,
-- and a cancelled run stays cancelled.
-- request:  run, step (or an item), batch
-- payloads: the output that its dependents see
-- answer:   result: skipped, missing, no_step, no_item, done (already), cancelling, or more (it
--           has cancelled a batch of the step's items, and is to be called again)

local run = load_run(request.run)
if not run then return reply({result = 'missing'}) end
if run.cancelFrom then return reply({result = 'cancelling'}) end
local node, todo = load_node(run, request.step), load_todo(run, request.step)
if not node then return reply({result = 'no_step'}) end
if node.parent then
  local parent = load_todo(run, node.parent)
  if not parent.items or node.index >= parent.items.total then return reply({result = 'no_item'}) end
  if counts_as_done(parent) then return reply({result = 'done'}) end
  todo = load_item(run, parent.items, node.id)
  todo.told = todo.told or parent.items.total <= MOST_IN_JOURNAL or nil
end
if counts_as_done(todo) then return reply({result = 'done'}) end

if select(2, cancel_items(run, node, request.batch)) then
  todo.items.cursor = todo.items.total
  store_todo(run, node.id, todo)
  save_run(run)
  return reply({result = 'more'})
end

if run.status == 'failed' then
  reopen_run(run)
  add_to_journal(run, {kind = 'resumed'})
end
if not node.parent then reset_clean_ups(run, node.id) end
local had_failed = todo.status == 'failed' and not todo.nextAttemptAt
complete(run, node, todo, payload(1), 'skipped', withdraw_or_await(run, node, todo))
if node.parent then
  count_item(run, node, todo, had_failed)
  if load_todo(run, node.parent).status == 'pending' then reset_clean_ups(run, node.parent) end
end
save_or_end_run(run)
return reply({result = 'skipped'})
