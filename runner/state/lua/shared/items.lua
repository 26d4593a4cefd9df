-- The items of a forEach step. They are todos named `<step>.<index>`, and the step waits for them.
--
-- A cursor makes one pass over the list, and queues ("admits") items as the step's concurrency
-- allows. An item is "open" from then until it is done or has failed for good. `retry` starts
-- another pass. An item's retry budget is reset only when the cursor reaches it, so that no script
-- ever has to touch the whole list.

local ITEM_BATCH = 100

local function open_key(run, step)
  return run_key('open', run.id) .. ':' .. step
end

-- The todo says so too, so that a restore can rebuild the set.
local function open_item(run, step, id, todo)
  todo.isOpen = true
  redis.call('SADD', open_key(run, step), id)
end

local function item_id(step, index)
  return step .. '.' .. index
end

-- Loads an item's todo. If the list has changed since the item ran, its result is discarded.
local function load_item(run, items, id)
  local todo = load_todo(run, id)
  if todo.edition and todo.edition ~= items.edition then
    put_field(run, 'output:' .. id, nil)
    discard_result(todo)
    if todo.status ~= 'failed' then todo.status, todo.reason, todo.error = 'pending', nil, nil end
  end
  todo.edition = items.edition
  return todo
end

-- Queues the item at the cursor. Returns false if it is done already.
local function admit(run, node, parent)
  local items = parent.items
  local id = item_id(node.id, items.cursor)
  local todo = load_item(run, items, id)
  if counts_as_done(todo) then return false end
  if todo.rounds then todo.rounds.forgiven = todo.rounds.done end

  if todo.attempts then
    todo.attemptsForgiven, todo.crashesForgiven = #todo.attempts, todo.crashes
    if todo.parentCleared ~= (parent.attemptsCleared or 0) then todo.attemptsCleared = #todo.attempts end
  end
  todo.parentCleared, todo.isInJournal = parent.attemptsCleared or 0, items.total <= MOST_IN_JOURNAL or nil
  open_item(run, node.id, id, todo)
  local item_node = load_node(run, id)
  if todo.status == 'pending' and not run.hold and reserve_for_slot(run, item_node, todo) then return true end
  make_ready(run, item_node, now)
  if todo.status == 'pending' then
    store_todo(run, id, todo)
  else
    todo.wait = todo.status == 'failed' and {kind = 'time', due = now} or nil
    set_status(run, item_node, todo, todo.wait and 'failed' or 'pending', 'retry')
  end
  return true
end

local function fail_for_items(run, node, todo)
  local items, reason = todo.items, 'items_failed'
  if items.bytes > items.mostBytes then
    reason = 'permanent'
    todo.error = 'the results of its items are larger than the limit of ' .. items.mostBytes
      .. ' bytes (BRIEFRUN_MAX_VALUE_BYTES)'
  elseif items.failed == 0 then
    todo.error = 'a skip that did not finish has stopped its items'
  else
    todo.error = items.failed .. ' of ' .. items.total .. ' items failed'
    if items.firstFailed then
      local id = item_id(node.id, items.firstFailed)
      todo.error = todo.error .. '; "' .. id .. '": ' .. (load_todo(run, id).error or '')
    end
  end
  fail_for_good(run, node, todo, reason)
end

-- Admits more items, or ends the step's wait if none is left. If one batch is not enough, the step
-- itself is queued, and the slot that claims it admits the next batch.
local function advance_items(run, node, todo)
  local items, open = todo.items, redis.call('SCARD', open_key(run, node.id))
  unqueue(run, node, todo)
  if items.bytes > items.mostBytes then items.cursor = items.total end
  local last = math.min(items.cursor + ITEM_BATCH, items.total)
  while items.cursor < last and open < node.each.concurrency do
    take_room(1)
    if admit(run, node, todo) then open = open + 1 end
    items.cursor = items.cursor + 1
  end

  if open > 0 or items.cursor < items.total then
    if items.cursor < items.total and open < node.each.concurrency then
      make_ready(run, node, now)
    end
    store_todo(run, node.id, todo)
  elseif items.done == items.total and items.bytes <= items.mostBytes then
    wake(run, node, todo)
  else
    end_waiting(run, node, todo)
    fail_for_items(run, node, todo)
  end
end

-- Starts a pass over the list that a worker has stored. `list` has total, digest and mostBytes.
local function begin_items(run, node, todo, list, attempt)
  local earlier = todo.items
  local counts = earlier and earlier.digest == list.digest and earlier or {done = 0, bytes = 0}
  list.round, list.cursor, list.failed = #todo.attempts, 0, 0
  list.edition, list.done, list.bytes = counts.edition or list.round, counts.done, counts.bytes
  list.tolerated, list.skipped = counts.tolerated, counts.skipped
  todo.items = list
  put_field(run, 'told:' .. node.id, nil)

  local shown = {}
  for index = 0, (list.total <= MOST_IN_JOURNAL and list.total or 0) - 1 do
    local id = item_id(node.id, index)
    local item = load_todo(run, id)
    table.insert(shown, describe_item(run, id, item.edition == list.edition and item.status or nil))
  end
  add_to_journal(run, {
    kind = 'items', step = node.id, shown = shown, again = earlier ~= nil,
    total = list.total, done = list.done, tolerated = list.tolerated, skipped = list.skipped,
  })
  begin_waiting(run, node, todo, {kind = 'items'}, attempt)
  advance_items(run, node, todo)
end

-- Updates a step's counts after one of its items has changed status. `had_failed` is true for an
-- item that had failed and has now been skipped.
local function count_item(run, item_node, item, had_failed)
  local is_final = item.status == 'failed' and not (item.wait or item.tolerated)
  if not (counts_as_done(item) or is_final or item.status == 'cancelled') then return end
  local node, todo = load_node(run, item_node.parent), load_todo(run, item_node.parent)
  local items, index = todo.items, item_node.index
  local before = math.floor(100 * (items.done + items.failed) / items.total)

  redis.call('SREM', open_key(run, node.id), item_node.id)
  if todo.status == 'cancelled' then ask_for_review(run, node.id) end
  if item.status == 'cancelled' then return end
  if is_final then
    items.failed, items.firstFailed = items.failed + 1, math.min(items.firstFailed or index, index)
  else
    items.done = items.done + 1
    local without_result = item.tolerated and 'tolerated' or item.reason == 'skipped' and 'skipped'
    if without_result then items[without_result] = (items[without_result] or 0) + 1 end
    items.bytes = items.bytes + length_of(get_field(run, 'output:' .. item_node.id))
    if had_failed and index < items.cursor then items.failed = math.max(items.failed - 1, 0) end
    if items.firstFailed == index then items.firstFailed = nil end
  end
  if had_failed or math.floor(100 * (items.done + items.failed) / items.total) > before then
    add_to_journal(run, {
      kind = 'items_counted', step = node.id, item = item_node.id,
      done = items.done, failed = items.failed, total = items.total,
      tolerated = items.tolerated, skipped = items.skipped,
    })
  end

  if waits_for(todo, 'items') and not is_fenced(run, node.id) then
    advance_items(run, node, todo)
  elseif todo.reason ~= 'items_failed' or todo.tolerated then
    store_todo(run, node.id, todo)
  elseif items.done < items.total then
    fail_for_items(run, node, todo)
  elseif has_ended(run) then
    todo.error = nil
    set_status(run, node, todo, 'cancelled', 'cancelled')
  else
    todo.error = nil
    revive(run, node, todo)
    make_ready(run, node, now)
    set_status(run, node, todo, 'pending', 'woken')
  end
end

-- Makes a failed item of a block wait for its run again, which someone has just restarted.
local function reopen_item(run, item_node, item)
  local node, todo = load_node(run, item_node.parent), load_todo(run, item_node.parent)
  local items = todo.items
  items.failed = items.failed - 1
  if items.firstFailed == item_node.index then items.firstFailed = nil end
  if todo.status == 'failed' then
    todo.error = nil
    revive(run, node, todo)
    begin_waiting(run, node, todo, {kind = 'items'})
  else
    store_todo(run, node.id, todo)
  end
  item.error, item.attempts[#item.attempts].isResumed = nil, true
  open_item(run, node.id, item_node.id, item)
  begin_waiting(run, item_node, item, {kind = 'child', key = item.child})
end

-- Cancels a step's open items for as long as there is room. Returns whether none is left.
local function cancel_items(run, node)
  while node.each and redis.call('EXISTS', open_key(run, node.id)) == 1 do
    if not take_room(1) then return false end
    local id = redis.call('SPOP', open_key(run, node.id))
    local item_node, item = load_node(run, id), load_todo(run, id)
    local attempt = withdraw_or_await(run, item_node, item)
    set_status(run, item_node, item, 'cancelled', 'cancelled', attempt)
  end
  return true
end

-- The same in a run that is not fenced, where the step must admit no more items in the meantime.
local function stop_items(run, node, todo)
  if cancel_items(run, node) then return true end
  todo.items.cursor = todo.items.total
  store_todo(run, node.id, todo)
  return false
end
