-- Releases a permit once its call has really ended.
-- request: permit, limits
-- answer:  nothing

allow_writes_when_full()
release_permit(request.permit)
return reply({})
