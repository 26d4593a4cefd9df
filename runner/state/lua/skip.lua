-- Marks an unfinished step or item as done, with the reason `skipped`. A failed run then goes on,
-- and a cancelled run stays cancelled.
-- request:  run, step (or an item)
-- payloads: the output that its dependents see
-- answer:   result: skipped, missing, no_step, no_item, done (already), undone (the run is or was
--           being undone), no_undo (that undo is not under way and has not failed), or again (the
--           run had to be settled first, or a batch of the step's items had to be cancelled)

local run = load_run(request.run)
if not (run and has_all_above(run)) then return reply({result = 'missing'}) end
if is_unsettled(run) then return reply({result = 'again', unsettled = true}) end
local node, todo = load_node(run, request.step), load_todo(run, request.step)
if not node then return reply({result = 'no_step'}) end
if node.undoes and run.undoing ~= node.undoes and not (has_ended(run) and run.failedStep == node.id) then
  return reply({result = 'no_undo'})
end
local is_given_up = run.hasUndone or (run.cancel and (run.undoing or run.failedStep))
if is_given_up and not (node.undoes or node.always) then return reply({result = 'undone'}) end
allow_writes_when_full()
if node.parent then
  local parent = load_todo(run, node.parent)
  if not parent.items or node.index >= parent.items.total then return reply({result = 'no_item'}) end
  if counts_as_done(parent) then return reply({result = 'done'}) end
  todo = load_item(run, parent.items, node.id)
  todo.isInJournal = todo.isInJournal or parent.items.total <= MOST_IN_JOURNAL or nil
end
if counts_as_done(todo) then return reply({result = 'done'}) end

if not stop_items(run, node, todo) then return reply({result = 'again'}) end

if node.undoes and has_ended(run) then
  reopen_to_undo(run)
  run.undoing = node.undoes
elseif run.outcome == 'failed' and not is_given_up then
  resume_run(run)
end
local had_failed = todo.status == 'failed' and not todo.wait
complete(run, node, todo, payload(1), 'skipped', withdraw_or_await(run, node, todo))
if node.parent then count_item(run, node, todo, had_failed) end
end_run_if_idle(run)
return reply({result = 'skipped'})
