-- Putting a todo back into its queue, its wait or its lease, as its stored state says. This follows
-- a `retry` and a restore. It is safe to do twice.

local function resume_attempt(run, node, todo, lease)
  local attempt = todo.attempts[#todo.attempts]
  if claimed_by(attempt.token) then return end
  register_worker(attempt.token)
  grant_lease(attempt.token, reference_to(run, node.id), now + lease)
  run.active = run.active + 1
  if attempt.hasPermit then grant_permit(todo.limit or node.tool, attempt.token, lease) end
end

local function resume_todo(run, node, todo, follow_up)
  local latest = todo.attempts and todo.attempts[#todo.attempts]
  if node.each and redis.call('EXISTS', open_key(run, node.id)) == 1 then
    continue_later(run, {kind = 'resume_items', step = node.id, lease = follow_up.lease})
  end
  if todo.status == 'in_progress' and not todo.wait then
    resume_attempt(run, node, todo, follow_up.lease)
    if latest.topic then alert_listener(run, node, todo) end -- Redis may have lost an announcement.
  elseif waits_for(todo, 'event') then
    alert_listener(run, node, todo)
  elseif todo.status == 'in_progress' then
    list_wait(run, node, todo.wait, latest.finishedAt)
    wake_if_children_ended(run, node, todo)
    if waits_for(todo, 'items') then advance_items(run, node, todo) end
  elseif todo_has_ended(todo) then
    if not (node.parent or node.undoes or counts_as_done(todo) and todo.met == node.needs) then ask_for_review(run, node.id) end
  elseif not (node.parent or todo.met == node.needs or todo.forced or todo.failure) then
    if todo.unmet then ask_for_review(run, node.id) end
  elseif node.always and not (node.parent or node.undoes or latest) and holds_back_clean_ups(run) then
    ask_for_review(run, node.id)
  elseif not is_queued(run, node, todo) then
    make_ready(run, node, todo.wait and todo.wait.due or now)
  end
end

local function resume_items(run, follow_up)
  visit_members(run, open_key(run, follow_up.step), follow_up, function(id)
    resume_todo(run, load_node(run, id), load_todo(run, id), follow_up)
  end)
end
