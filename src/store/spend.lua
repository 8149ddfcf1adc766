-- Takes one request from the budget KEYS[1], which holds the time at which it is full again.
-- ARGV is the interval and the burst. Times are microseconds on this server's clock.
-- Returns whether the request is admitted, and how long until the budget is full.
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local interval, burst = tonumber(ARGV[1]), tonumber(ARGV[2])
local backlog = math.max((tonumber(redis.call('GET', KEYS[1])) or 0) - now, 0)
if backlog > interval * (burst - 1) then
  return { 0, math.min(backlog, interval * burst) }
end
backlog = backlog + interval
redis.call('SET', KEYS[1], string.format('%.0f', now + backlog), 'PX', math.ceil(backlog / 1000))
return { 1, backlog }
