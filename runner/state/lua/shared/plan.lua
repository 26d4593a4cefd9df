-- A plan is one version's graph, stored once and counted by the runs that use it.

local function load_outline(plan)
  return read_json(key('plan', plan), 'outline')
end

-- An item of a forEach step has a node too, made from its step's. No step's id holds a dot.
local function load_node(run, step)
  local parent, index = string.match(step, '^(.*)%.(%d+)$')
  local node = read_json(key('plan', run.plan), 'node:' .. (parent or step))
  if not (parent and node) then return node end
  return node.each and {
    id = step, parent = parent, index = tonumber(index),
    queue = node.queue, tool = node.each.tool, shares = node.each.shares, reads = {},
    readsLast = node.readsLast, tolerates = node.tolerates, always = node.always,
    unawaited = node.unawaited,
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
