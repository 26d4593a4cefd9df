-- Work that follows from a transition, and that may be too much for one script: going through a
-- run's steps, or through a step's dependents. It is put in a list, and settle.lua does it in order.
-- The caller of a script runs settle.lua at once, and housekeeping does so if the caller dies.
-- A run neither ends nor is copied to SQL while it has follow-ups.

local function push_follow_up(run, follow_up, command)
  run.followUps = redis.call(command, run_key('follow_ups', run.id), cjson.encode(follow_up))
  mark_changed(run)
end

local function follow_up_with(run, follow_up)
  push_follow_up(run, follow_up, 'RPUSH')
end

-- Keeps the rest of a follow-up at the head of the list.
local function continue_later(run, follow_up)
  push_follow_up(run, follow_up, 'LPUSH')
end

-- Visits the dependents of a node for as long as there is room. A visit that runs out of room
-- returns 'again'.
local function visit_dependents(run, node, follow_up, visit)
  local steps = list_of(run, node, 'dependents')
  for position = follow_up.from or 1, #steps do
    local step = steps[position]
    if not take_room(1) or visit(run, load_node(run, step), load_todo(run, step)) == 'again' then
      follow_up.from = position
      return continue_later(run, follow_up)
    end
  end
end

-- Visits a run's steps in order, for as long as there is room or until `visit` returns true.
-- Returns whether it has finished. A step is visited again if its visit returns 'again'.
local function visit_steps(run, follow_up, visit)
  follow_up.step = follow_up.step or load_outline(run.plan).first
  while follow_up.step do
    if not take_room(1) then
      continue_later(run, follow_up)
      return false
    end
    local node = load_node(run, follow_up.step)
    local result = visit(run, node, load_todo(run, node.id), follow_up)
    if result == true then break end
    follow_up.step = result == 'again' and node.id or node.next
  end
  return true
end

-- Visits one page of a set, and leaves the rest for later. A member may be visited twice.
local function visit_members(run, set, follow_up, visit)
  local page = redis.call('SSCAN', set, follow_up.cursor or 0, 'COUNT', 50)
  for _, member in ipairs(page[2]) do
    take_room(1)
    visit(member)
  end
  follow_up.cursor = page[1]
  if follow_up.cursor ~= '0' then continue_later(run, follow_up) end
end

-- Has clean_ups.lua look at a step, once the run has no follow-ups, awaited calls or undos.
local function ask_for_review(run, step)
  if not (run.hasCleanUps or run.awaited) or run.outcome == 'cancelled' and has_ended(run) then return end
  run.reviews = redis.call('RPUSH', run_key('reviews', run.id), step)
  mark_changed(run)
end

local function is_unsettled(run)
  return run.followUps or (run.reviews and not holds_back_clean_ups(run))
end

-- Fences a run, so that no step can be claimed or committed until its todos have been cancelled.
-- Its clean-ups are spared, unless it has not begun or this is its second cancel. Undos always are.
local function begin_cancel(run)
  local cancel = run.cancel or {}
  if cancel.isUnderWay or run.outcome == 'failed' then return end
  cancel.isUnderWay, cancel.stopsAll = true, (run.phase ~= 'active' and not cancel.isOwn) or nil
  run.cancel, cancel.isOwn = cancel, nil
  want_undo(run)
  enter_phase(run, 'closing', 'cancelled')
  follow_up_with(run, {kind = 'cancel'})
end

local function is_fenced(run, step)
  local cancel = run.cancel
  if not (cancel and cancel.isUnderWay) then return false end
  local node = load_node(run, step)
  return not (node.undoes or (node.always and not cancel.stopsAll))
end
