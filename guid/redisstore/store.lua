-- One request to a store. The rules of who may take a worker are in Go; this keeps only the fence.
--
-- KEYS[1] is the hash; docs/redis.md has its fields. Times are Unix milliseconds.
local key, op = KEYS[1], ARGV[1]

local function digits(n) return string.format('%.0f', n) end -- tostring keeps only 14

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Returns a field of INFO, or nil and why not.
local function info(section, name)
  local text = redis.pcall('INFO', section)
  if type(text) ~= 'string' then return nil, tostring(text.err) end
  return string.match(text, '\n' .. name .. ':([%w-]+)'), 'it shows no ' .. name, text
end

-- A restart changes run_id, and a promotion master_replid. Either may have lost writes.
local run, noRun = info('server', 'run_id')
local lineage, noLineage, replication = info('replication', 'master_replid')
if not run or not lineage then return redis.error_reply('NOINFO ' .. (run and noLineage or noRun)) end
if string.find(replication, '\nrole:slave') then -- READONLY makes the client drop the connection
  return redis.error_reply('READONLY the server is a replica')
end
local server = run .. lineage

local header = redis.call('HMGET', key, 'format', 'layout', 'window', 'skew', 'server', 'fence', 'half')
for i = 1, 7 do header[i] = header[i] or '' end
local version = server .. ' ' .. header[5] .. ' ' .. header[6]

-- ARGV: the fields to read, or none for all.
-- Reply: the time, version, whether the key exists, server, eviction policy, header, then fields and values.
-- The policy is given only where it may explain a fence or a missing hash.
if op == 'read' then
  local policy = ''
  if now <= (tonumber(header[6]) or now) and info('stats', 'evicted_keys') ~= '0' then
    policy = info('memory', 'maxmemory_policy') or ''
  end
  local reply = {digits(now), version, digits(redis.call('EXISTS', key)), server, policy, unpack(header)}
  if #ARGV == 1 then
    for _, text in ipairs(redis.call('HGETALL', key)) do reply[#reply + 1] = text end
  else
    for i, value in ipairs(redis.call('HMGET', key, unpack(ARGV, 2))) do
      if value then reply[#reply + 1], reply[#reply + 2] = ARGV[i + 1], value end
    end
  end
  return reply
end

if ARGV[2] ~= version then return 0 end

-- ARGV: version, worker, its old value after a "=" or else nothing, and its new value.
if op == 'swap' then
  local value = redis.call('HGET', key, ARGV[3])
  if value == ARGV[5] then return 1 end -- the client has repeated this request
  if (value and '=' .. value or '') ~= ARGV[4] then return 0 end
  redis.call('HSET', key, ARGV[3], ARGV[5])
  return 1
end

-- Open. ARGV: version, layout, window, skew, and a time of this server's that the client agreed with.
local reach = ARGV[4] + ARGV[5]
if math.abs(now - ARGV[6]) > reach then return 0 end

-- No mark is ever beyond now + reach, so the fence covers all that were lost. A mark a little beyond
-- it shows an earlier server whose clock was ahead. One far beyond is a bad record, and keeps its place.
local fence, fields, kept = math.max(tonumber(header[6]) or 0, now + reach), redis.call('HGETALL', key), {}
local far = math.max(fence, now + 2 * reach)
for i = 1, #fields, 2 do
  local worker, value = string.match(fields[i], '^%d+$'), fields[i + 1]
  local mark, floor = string.match(value, '^(%d+) (%d+) %w*$')
  if not worker then
    if string.find(fields[i], '^was:') then kept[fields[i]] = kept[fields[i]] or value end
  elseif not mark or mark == '253402300799999' then -- damaged, or reserved: pool.Forever
    kept[worker] = value
  elseif tonumber(mark) > far then
    kept[worker] = mark .. ' ' .. floor .. ' '
  else -- it may be stale, so it goes where no client takes its token for proof
    fence, kept['was:' .. worker] = math.max(fence, tonumber(mark)), value
  end
end

-- The last primary may still be running, and handing out its half of the workers.
local half = tonumber(header[7]) or 0
if header[5] ~= '' and string.sub(header[5], 1, #run) ~= run then half = 1 - half end

redis.call('DEL', key)
redis.call('HSET', key, 'format', '1', 'layout', ARGV[3], 'window', ARGV[4], 'skew', ARGV[5],
  'server', server, 'fence', digits(fence), 'half', half)
for field, value in pairs(kept) do redis.call('HSET', key, field, value) end
return 1
