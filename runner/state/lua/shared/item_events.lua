-- Which items of a forEach step the journal tells of, so that it does not grow with the list:
-- all of a short list, and of a long one the first that run into trouble.

local MOST_TOLD = 100
local LONGEST_TOLD_ITEM = 4096

local function describe_item(run, id, status)
  local hash, field = key('run', run.id), 'item:' .. id
  local fits = redis.call('HSTRLEN', hash, field) <= LONGEST_TOLD_ITEM
  return {id = id, status = status, item = fits and redis.call('HGET', hash, field) or nil}
end

-- Introduces an item that is in trouble, if it has not been told of and there is room.
local function tell_if_troubled(run, node, todo)
  if todo.told or not todo.error then return end
  if redis.call('HINCRBY', key('run', run.id), 'told:' .. node.parent, 1) <= MOST_TOLD then
    todo.told = true
    record(run, {kind = 'items', step = node.parent, shown = {describe_item(run, node.id)}})
  end
end
