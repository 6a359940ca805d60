-- Puts an error into words, with the author's line and stack.

local native = require("tickwright.native")

---@class tw.Frame
---@field name string
---@field file string
---@field line integer

local faults = {}

---For each of the project's files, its functions' names by their first lines.
---@type table<string, table<integer, string>>
faults.names = {}

local MAX_FRAMES = 20
---How far down a stack the author's frames are looked for.
local MAX_LEVELS = 200

local getinfo = debug.getinfo

---The last error that a coroutine ended with, and the frames that it has passed through.
---@type { problem: any, frames: tw.Frame[] }?
local failed_coroutine

---@param info debuginfo
---@param line integer
---@return tw.Frame? frame Nil unless the function is from a file.
local function frame_of(info, line)
  local file = info.source:match("^@(.*)")
  local names = faults.names[file] or {}
  return file and { name = names[info.linedefined] or "?", file = file, line = line }
end

---@param frames tw.Frame[]
---@param thread thread
local function add_frames(frames, thread)
  for level = 0, MAX_LEVELS do
    local info = getinfo(thread, level, "Sl")
    if not info or #frames == MAX_FRAMES then
      return
    end
    frames[#frames + 1] = frame_of(info, info.currentline)
  end
end

---The frames of the coroutines that an error has come out of. On its way, a message can gain a beginning.
---@param problem any
---@return tw.Frame[]
local function frames_in_coroutines(problem)
  local noted, earlier = failed_coroutine, failed_coroutine and failed_coroutine.problem
  failed_coroutine = nil
  local are_texts = type(problem) == "string" and type(earlier) == "string"
  local is_same = rawequal(problem, earlier) or are_texts and problem:sub(-#earlier) == earlier
  return noted and is_same and noted.frames or {}
end

---@param thread thread
---@param problem any
function faults.note_failed_coroutine(thread, problem)
  local frames = frames_in_coroutines(problem)
  add_frames(frames, thread)
  failed_coroutine = { problem = problem, frames = frames }
end

---@param problem any
---@return string
local function text_of(problem)
  local class = getmetatable(problem)
  if type(problem) == "table" and not (type(class) == "table" and class.__tostring) then
    local message = rawget(problem, "message")
    return type(message) == "string" and message or "it raised a table that has no `message` or `__tostring`"
  end
  local is_shown, text = pcall(tostring, problem)
  return is_shown and problem ~= nil and text or "it raised an error with no message"
end

---Takes off the positions that Lua has put before a message, and gives the innermost that is the author's.
---@param text string
---@return string text
---@return tw.Frame? place
local function split_position(text)
  local place
  while true do
    local file, line, rest = text:match("^([^\n:]+):(%d+): (.*)")
    if faults.names[file] then
      place = { name = "?", file = file, line = math.tointeger(line) }
    elseif not (file and file:find("^tickwright[%w/]*%.lua$")) then
      return text, place
    end
    text = rest
  end
end

---Whether the author has called one of the SDK's methods with something else for `self`.
---@return boolean
local function lacks_self()
  for level = 2, MAX_LEVELS do
    local info = getinfo(level, "S")
    if not info or not (info.what == "C" or info.source:find("^=tickwright")) then
      return false
    end
    local name, value = debug.getlocal(level, 1)
    local class = getmetatable(value)
    if name == "self" and not (type(value) == "table" and type(class) == "table" and class.__index == class) then
      return true
    end
  end
  return false
end

---Call it while the stack is still there.
---@param problem any
---@param otherwise? tw.Frame The place to name if the stack has none of the author's.
---@return string message
---@return string[] frames Innermost first.
function faults.describe(problem, otherwise)
  local frames = frames_in_coroutines(problem)
  for _, thread in ipairs(native.running_threads()) do
    add_frames(frames, thread)
  end
  local text, place = split_position(text_of(problem))
  text = lacks_self() and "a method was called with a dot; call it with a colon" or text
  place = place or frames[1] or otherwise
  local shown = {}
  for depth, frame in ipairs(frames) do
    shown[depth] = ("%s (%s:%d)"):format(frame.name, frame.file, frame.line)
  end
  return place and ("%s at %s:%d"):format(text, place.file, place.line) or text, shown
end

---Where a function begins or, if it is from no file, the author's line that is running.
---@param func function
---@return tw.Frame
function faults.place_of_function(func)
  local info, frames = getinfo(func, "S"), {}
  add_frames(frames, (coroutine.running()))
  return frame_of(info, info.linedefined) or frames[1]
end

return faults
