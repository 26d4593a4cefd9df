-- A plan is the graph of one version. It is stored once, with a count of the runs that use it.

-- A plan never changes, so a script reads each part once.
local plan_parts = {}

local function read_plan(plan, field)
  local parts = plan_parts[plan] or {}
  plan_parts[plan], parts[field] = parts, parts[field] or read_json(key('plan', plan), field)
  return parts[field]
end

local function load_outline(plan)
  return read_plan(plan, 'outline')
end

-- A node's `reads` or `dependents`. A long list is stored apart, so that a node is quick to load.
local function list_of(run, node, name)
  return node[name] or read_plan(run.plan, name .. ':' .. node.id)
end

-- An item's node is built from the node of its forEach step, and an undo's from that of its step or
-- item. A dot marks those, since a step's id cannot contain one.
local function load_node(run, step)
  if not string.find(step, '.', 1, true) then return read_plan(run.plan, 'node:' .. step) end
  if string.sub(step, -5) == '.undo' then
    local node = load_node(run, string.sub(step, 1, -6))
    return node and {
      id = step, undoes = node.id, queue = node.queue, tool = node.undo, always = true,
      needs = 0, dependents = {}, reads = {}, readsInput = true, readsLast = node.readsLast,
    }
  end
  local parent, index = string.match(step, '^(.*)%.(%d+)$')
  local node = read_plan(run.plan, 'node:' .. (parent or step))
  if not (parent and node) then return node end
  return node.each and {
    id = step, parent = parent, index = tonumber(index),
    queue = node.queue, tool = node.each.tool, shares = node.each.shares, reads = {},
    readsLast = node.readsLast, tolerates = node.tolerates, always = node.always,
    unawaited = node.unawaited, undo = node.each.undo,
  }
end

local function use_plan(plan, runs)
  redis.call('HINCRBY', key('plan', plan), 'runs', runs)
  redis.call('PERSIST', key('plan', plan))
end

local function release_plan(plan)
  if redis.call('HINCRBY', key('plan', plan), 'runs', -1) <= 0 then
    redis.call('UNLINK', key('plan', plan))
  end
end
