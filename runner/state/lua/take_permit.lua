-- Asks for a permit for an agent step's tool call. A repeated request gets the same permit.
-- request: tool, permit, lease, limits
-- answer:  wait (0 if it is granted)

allow_writes_when_full()
return reply({wait = take_permit(request.tool, request.permit)})
