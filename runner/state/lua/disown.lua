-- Rescues claims that their worker has finished with, because Redis has lost their commits.
-- request: tokens, crashBudget
-- answer:  rescued (references), more (there was no room for all)

allow_writes_when_full()
local rescued = {}
for _, token in ipairs(request.tokens) do
  if claimed_by(token) and take_room(2) then rescued[#rescued + 1] = rescue(token) end
end
return reply({rescued = rescued, more = room <= 0})
