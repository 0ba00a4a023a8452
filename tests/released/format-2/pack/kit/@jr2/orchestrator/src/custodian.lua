-- A test double of the Custodian's program, for Envoy's Lua filter. The table script defines HELD, then loads this.

local VALUES = "/etc/jr2/custodian/values/"
local METHODS = { GET = true, HEAD = true, POST = true, PUT = true, PATCH = true, DELETE = true, OPTIONS = true }

-- Values: an error here keeps Envoy from starting.

local function read_value(name)
  local function fail(reason)
    error("jr2.custodian refuse secret=" .. name .. " reason=" .. reason, 0)
  end
  local file = io.open(VALUES .. name, "rb") or fail("missing-value")
  local value = file:read("*a"):gsub("\r?\n$", "")
  file:close()
  if value == "" then fail("empty-value") end
  if value:find("[^ -~]") then fail("value-not-printable-ascii") end
  return value
end

local values, all_names = {}, {}
for index, secret in ipairs(HELD.secrets) do
  values[secret.name] = read_value(secret.name)
  all_names[index] = secret.name
end

-- Addresses

local function ipv4_bytes(text)
  local bytes = { text:match("^(%d+)%.(%d+)%.(%d+)%.(%d+)$") }
  for index = 1, 4 do
    bytes[index] = tonumber(bytes[index] or "")
    if not bytes[index] or bytes[index] > 255 then return nil end
  end
  return bytes
end

local function group_bytes(text)
  local bytes = {}
  for group in text:gmatch("[^:]+") do
    local word = group:find("^%x%x?%x?%x?$") and tonumber(group, 16)
    local part = word and { math.floor(word / 256), word % 256 } or ipv4_bytes(group)
    if not part then return nil end
    for _, byte in ipairs(part) do table.insert(bytes, byte) end
  end
  return bytes
end

-- The 32 hex digits of an IP literal, with IPv4 in its mapped form. Nil for a name.
local function address_digits(host)
  local text = ipv4_bytes(host) and "::ffff:" .. host or host:match("^%[(.*)%]$")
  if not text then return nil end
  local before, after = text:match("^(.-)::(.*)$")
  local head, tail = group_bytes(before or text), group_bytes(after or "")
  if not head or not tail then return nil end
  local function hex(bytes) return ("%02x"):rep(#bytes):format(unpack(bytes)) end
  return hex(head) .. ("00"):rep(16 - #head - #tail) .. hex(tail)
end

local MAPPED = "^" .. ("0"):rep(20) .. "ffff"
local GUARDED = {
  MAPPED .. "7f", MAPPED .. "00", MAPPED .. "a9fe",
  "^" .. ("0"):rep(31) .. "[01]$", "^fe[89ab]", "^fd000ec2" .. ("0"):rep(21) .. "254$",
}

local function is_guarded(host)
  if host == "localhost" or host:find("%.localhost$") then return true end
  local digits = address_digits(host) or ""
  for _, pattern in ipairs(GUARDED) do
    if digits:find(pattern) then return true end
  end
  return false
end

-- Decisions: each returns the reply to give, or nothing to let the request go on.

local function tag(handle, fields)
  local metadata = handle:streamInfo():dynamicMetadata()
  for key, value in pairs(fields) do metadata:set("jr2", key, value) end
  metadata:set("jr2", "log", true)
end

local function refusal(status, reason, text)
  return { status = status, reason = reason, body = "jr2 custodian: " .. text .. "\n" }
end

local function path_of(headers)
  return (headers:get(":path") or ""):match("^[^?]*")
end

local function may_go_to(secret, path)
  for _, allowed in ipairs(secret.paths or {}) do
    local folder = allowed:sub(-1) == "/" and allowed or allowed .. "/"
    if path == allowed or path:sub(1, #folder) == folder then return true end
  end
  return secret.paths == nil
end

-- What precedes the Stand-in in a header's value: "" or a scheme word and its space. Nil if it is not there.
local function scheme_before(value, stand_in)
  if value == stand_in then return "" end
  local scheme, rest = (value or ""):match("^(%a[%w._~+/-]* )(.*)$")
  return rest == stand_in and scheme or nil
end

local function swap(handle, secrets)
  local headers = handle:headers()
  local credentials, expected = {}, {}
  for _, name in ipairs(HELD.credential) do credentials[name] = true end
  for _, secret in ipairs(secrets) do
    for _, name in ipairs(secret.headers) do credentials[name] = true end
    table.insert(expected, secret.name .. " in " .. table.concat(secret.headers, " or "))
  end
  for name in pairs(credentials) do
    if headers:getNumValues(name) > 1 then return refusal(400, "credential", name .. " is repeated") end
  end

  local swapped, used = {}, {}
  for _, secret in ipairs(secrets) do
    for _, name in ipairs(secret.headers) do
      local scheme = not swapped[name] and scheme_before(headers:get(name), "jr2-held-" .. secret.name)
      if scheme then
        if not may_go_to(secret, path_of(headers)) then
          return refusal(403, "path", secret.name .. " is not for this path")
        end
        swapped[name] = scheme .. values[secret.name]
        if used[#used] ~= secret.name then table.insert(used, secret.name) end
      end
    end
  end
  if #used == 0 then return refusal(403, "stand-in", "expected the Stand-in of " .. table.concat(expected, "; ")) end

  for name in pairs(credentials) do
    if swapped[name] then headers:replace(name, swapped[name]) else headers:remove(name) end
  end
  tag(handle, { action = "intercept", secret = table.concat(used, ",") })
end

local roles = {}
local announced = false

function roles.health()
  if not announced then
    announced = true
    io.stdout:write("jr2.custodian ready secrets=", table.concat(all_names, ","), " hosts=", HELD.hosts, "\n")
    io.stdout:flush()
  end
  return { status = 200, body = "ok\n" }
end

function roles.deny()
  return refusal(404, "route", "no such route")
end

function roles.control(handle)
  if handle:metadata():get("route") == "fetch" then
    local sandbox = os.getenv("JR2_SANDBOX") or ""
    if sandbox == "" then
      return { status = 404, reason = "no-sandbox", type = "application/json", body = '{"error":"not a Sandbox"}' }
    end
    handle:headers():replace(":path", "/sandboxes/" .. sandbox .. "/fetch")
  end
  return swap(handle, HELD.control)
end

function roles.egress(handle)
  local headers = handle:headers()
  if headers:get(":method") ~= "CONNECT" then return refusal(405, "method", "only CONNECT is served") end
  local authority = headers:get(":authority") or ""
  local host, port = authority:lower():match("^(%[[%x:.]+%]):(%d+)$")
  if not host then host, port = authority:lower():match("^([%w._-]-[%w_-])%.?:(%d+)$") end
  if not host then return refusal(400, "target", "the target is not host:port") end
  local target = host .. ":" .. port
  if target ~= authority then
    headers:replace(":authority", target)
    handle:clearRouteCache()
  end
  if HELD.targets[target] then return nil end
  if is_guarded(host) then return refusal(403, "guard", "this address is guarded") end
  tag(handle, { action = "tunnel" })
end

function roles.intercept(handle)
  local headers, target = handle:headers(), handle:metadata():get("target")
  if not METHODS[headers:get(":method")] then return refusal(405, "method", "this method is not served") end
  if headers:get("upgrade") then return refusal(501, "upgrade", "upgrades are not served") end
  local authority = (headers:get(":authority") or ""):lower()
  if authority ~= target and authority .. ":443" ~= target then
    return refusal(421, "host", "this connection is for " .. target)
  end
  if path_of(headers):find("%%2[eEfF]") then return refusal(400, "path", "the path has an escaped dot or slash") end
  for _, name in ipairs({ "te", "trailer", "keep-alive", "proxy-connection" }) do headers:remove(name) end
  return swap(handle, HELD.targets[target])
end

-- Envoy's entry points

function envoy_on_request(handle)
  local decide = roles[handle:metadata():get("role") or ""]
  if not decide then return end
  -- Envoy forwards a request whose script raised, so a fault has to become a refusal.
  local decided, reply = pcall(decide, handle)
  if not decided then reply = refusal(503, "error", "the program failed") end
  if not reply then return end
  if reply.reason then tag(handle, { action = "refuse", reason = reply.reason }) end
  handle:respond({ [":status"] = tostring(reply.status), ["content-type"] = reply.type or "text/plain" }, reply.body)
end

function envoy_on_response(handle)
  if handle:metadata():get("role") ~= "egress" or handle:headers():get(":status") ~= "403" then return end
  local tags = handle:streamInfo():dynamicMetadata():get("jr2")
  if tags and tags.action == "tunnel" then tag(handle, { action = "refuse", reason = "guard" }) end
end
