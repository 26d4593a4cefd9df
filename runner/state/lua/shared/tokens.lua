-- The list of leases, and of the step that each token holds. A token names one claim, and has the form
-- `<worker>:<serial>`.

-- By token, what is yet to be written: a step and an expiry, or false if its lease has ended.
local new_leases, registered = {}, {}

local function worker_of(token)
  return string.match(token, '^(.*):')
end

local function claimed_by(token)
  local lease = new_leases[token]
  if lease ~= nil then return lease and lease[1] end
  return redis.call('HGET', key('claims', worker_of(token)), token)
end

local function lease_expiry(token)
  local lease = new_leases[token]
  if lease ~= nil then return lease and lease[2] end
  return redis.call('ZSCORE', key('leases'), token)
end

-- So that its claims are rescued if it dies before its first heartbeat.
local function register_worker(token)
  local worker = worker_of(token)
  registered[worker] = registered[worker] or redis.call('ZADD', key('workers'), 'NX', now, worker)
end

local function grant_lease(token, reference, expires_at)
  new_leases[token] = {reference, expires_at}
end

local function drop_lease(token)
  if not next(new_leases) then allow_writes_when_full() end
  new_leases[token] = false
end

local function store_leases()
  local ended, granted, expiries = {}, {}, {}
  for token, lease in pairs(new_leases) do
    local worker = worker_of(token)
    if lease then
      append(granted, worker, token, lease[1])
      append(expiries, worker, lease[2], token)
    else
      append(ended, worker, token)
    end
  end
  for worker, tokens in pairs(ended) do
    call_with_all('ZREM', key('leases'), tokens, 1, #tokens)
    call_with_all('HDEL', key('claims', worker), tokens, 1, #tokens)
  end
  for worker, claims in pairs(granted) do
    call_with_all('ZADD', key('leases'), expiries[worker], 1, #claims)
    call_with_all('HSET', key('claims', worker), claims, 1, #claims)
  end
  new_leases = {}
end

-- Extends leases. Returns the tokens that no longer have one.
local function renew(tokens)
  local lost, expiries, expires_at = {}, {}, string.format('%d', now + request.lease)
  for first = 1, #tokens, 1000 do
    local found = redis.call('ZMSCORE', key('leases'), unpack(tokens, first, math.min(first + 999, #tokens)))
    for position, expiry in ipairs(found) do
      local token = tokens[first + position - 1]
      if expiry then
        expiries[#expiries + 1], expiries[#expiries + 2] = expires_at, token
      else
        lost[#lost + 1] = token
      end
    end
  end
  call_with_all('ZADD', key('leases'), expiries, 1, #expiries)
  return lost
end
