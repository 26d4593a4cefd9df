-- Reads the hashes of some runs, in order, up to the first that is going or does not fit.
-- request: ids, bytes (after which it reads no more), fields (the most that it reads)
-- answer:  sizes: for each run, how many of the payloads are its hash; 0 if it is not here

local sizes, payloads, bytes, fields = {}, {}, 0, 0
for _, id in ipairs(request.ids) do
  local length = redis.call('HLEN', run_key('run', id))
  local is_going = length > 0 and not redis.call('ZSCORE', key('ended'), id)
  fields = fields + length
  if is_going or fields > request.fields or bytes >= request.bytes then break end
  table.insert(sizes, 2 * length)
  for _, text in ipairs(redis.call('HGETALL', run_key('run', id))) do
    payloads[#payloads + 1], bytes = text, bytes + #text
  end
end
return reply({sizes = sizes}, payloads)
