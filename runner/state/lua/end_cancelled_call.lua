-- Says that an attempt which has lost its step makes no call any more. See shared/cancelled_calls.lua.
-- request: token
-- answer:  nothing

if awaited_attempt(request.token) then end_lingering(request.token) end
return reply({})
