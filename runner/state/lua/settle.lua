-- Does one batch of the follow-ups and reviews of any runs. See shared/follow_ups.lua.
-- request: nothing
-- answer:  unsettled (there is more to do)

local id = redis.call('SRANDMEMBER', key('unsettled'))
if not id then return reply({}) end
allow_writes_when_full()

local function cancel_step(run, node, todo)
  if not is_fenced(run, node.id) then return nil end
  if not cancel_items(run, node) then return 'again' end
  if not todo_has_ended(todo) then
    set_status(run, node, todo, 'cancelled', 'cancelled', withdraw_or_await(run, node, todo))
  end
  return nil
end

-- A cancel that stops all waits for no call, in this run or in the children that it cancelled before.
local function stop_waiting_for_calls(run)
  for token in pairs(run.awaitedCalls or {}) do
    stop_awaiting(run, token)
    redis.call('PUBLISH', key('worker', worker_of(token)), token)
  end
  follow_up_with(run, {kind = 'cancel_children_again'})
end

local function note_first_failure(run, node, todo)
  if todo.status ~= 'failed' or todo.tolerated then return false end
  run.failedStep, run.error = node.id, todo.error
  return true
end

local FOR_DEPENDENTS = {
  release = count_met_need, give_up = count_unmet_need, revive = count_revived_need,
  refuse = cancel_after_refusal,
}
local FOLLOW_UPS = {resume_items = resume_items}

function FOLLOW_UPS.cancel(run, follow_up)
  drop_hold(run)
  if not follow_up.step and run.cancel.stopsAll and not run.effects then stop_waiting_for_calls(run) end
  if visit_steps(run, follow_up, cancel_step) then run.cancel.isUnderWay = nil end
end

function FOLLOW_UPS.cancel_children_again(run, follow_up)
  visit_members(run, run_key('leaving', run.id), follow_up, function(child_id)
    local child = load_run(child_id)
    if child.cancel and child.cancel.isUnderWay then child.awaited = nil end
    begin_cancel(child)
    mark_urgent(child)
  end)
end

function FOLLOW_UPS.fail(run, follow_up)
  if visit_steps(run, follow_up, note_first_failure) then end_run(run, 'failed') end
end

function FOLLOW_UPS.failure(run, follow_up)
  conclude_failure(run, load_node(run, follow_up.step), load_todo(run, follow_up.step))
end

function FOLLOW_UPS.resume(run, follow_up)
  if not follow_up.step and type(run.undoing) == 'string' then
    local undo = run.undoing .. '.undo'
    resume_todo(run, load_node(run, undo), load_todo(run, undo), follow_up)
  end
  visit_steps(run, follow_up, resume_todo)
end

function FOLLOW_UPS.effect(run, follow_up)
  local todo = load_todo(run, follow_up.step)
  note_effect(run, follow_up.step, todo)
  store_todo(run, follow_up.step, todo)
end

function FOLLOW_UPS.admitted(run)
  follow_up_with(run, {kind = 'resume'})
  give_turn(run.turn.name)
end

function FOLLOW_UPS.held(run)
  if run.hold == 'turn' then return give_turn(run.turn.name) end
  if run.hold then pass_hold(run) end
end

-- It only makes the loop below look at the run again, with room to go on.
function FOLLOW_UPS.go_on() end

-- Stores a todo that retrying.py has worked out.
function FOLLOW_UPS.replace(run, follow_up)
  local step, todo = follow_up.step, follow_up.todo
  if follow_up.discards then put_field(run, 'output:' .. step, nil) end
  if not follow_up.isNews then return store_todo(run, step, todo) end
  if todo.status == 'failed' and not todo.tolerated then todo.wait = {kind = 'time', due = now} end
  set_status(run, load_node(run, step), todo, todo.status, todo.reason)
end

-- Takes the next entry of one of a run's two lists, and keeps the header's count of them.
local function pop(run, list, counter)
  run[counter] = run[counter] > 1 and run[counter] - 1 or nil
  return redis.call('LPOP', run_key(list, run.id))
end

local function do_next(run)
  if not run.followUps then
    local step = pop(run, 'reviews', 'reviews')
    return step and review(run, load_node(run, step), load_todo(run, step))
  end
  local follow_up = cjson.decode(pop(run, 'follow_ups', 'followUps'))
  local visit = FOR_DEPENDENTS[follow_up.kind]
  if not visit then return FOLLOW_UPS[follow_up.kind](run, follow_up) end
  visit_dependents(run, load_node(run, follow_up.step), follow_up, visit)
end

while id and room > 0 do
  redis.call('SREM', key('unsettled'), id)
  local run = load_run(id)
  while run and is_unsettled(run) and room > 0 do
    do_next(run)
    take_room(1)
    end_run_if_idle(run)
  end
  if run then mark_changed(run) end
  id = redis.call('SRANDMEMBER', key('unsettled'))
end
return reply({unsettled = id and true or nil})
