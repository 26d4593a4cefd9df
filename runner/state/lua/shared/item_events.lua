-- Choosing which items appear in the journal, so that it does not grow with the list. All items of
-- a short list appear, and of a long list only the first that fail. `todo.isInJournal` marks them.

local MOST_IN_JOURNAL = 100
local LONGEST_ITEM_IN_JOURNAL = 4096

local function describe_item(run, id, status)
  local hash, field = hash_of(run), 'item:' .. id
  local item = redis.call('HSTRLEN', hash, field) <= LONGEST_ITEM_IN_JOURNAL and redis.call('HGET', hash, field)
  return {id = id, status = status, item = not is_reference(item) and item or nil}
end

-- Adds an item to the journal at its first error, unless the limit has been reached.
local function journal_failing_item(run, node, todo)
  if todo.isInJournal or not todo.error then return end
  local told = tonumber(get_field(run, 'told:' .. node.parent)) or 0
  if told < MOST_IN_JOURNAL then
    put_field(run, 'told:' .. node.parent, tostring(told + 1))
    todo.isInJournal = true
    add_to_journal(run, {kind = 'items', step = node.parent, shown = {describe_item(run, node.id)}})
  end
end
