-- Asks for a permit for a call that an agent step makes. Sent again, it gives the same one.
-- request: tool, permit, lease, limits
-- answer:  wait (0 if it is granted)

return reply({wait = take_permit(request.tool, request.permit)})
