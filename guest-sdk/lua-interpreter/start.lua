-- What the interpreter runs first. The build puts `sdk` and `project` before it: lists of each file's path and text.

package.loaded["tickwright.native"] = ...
for _, file in ipairs(sdk) do
  local path, source = table.unpack(file)
  -- A stack shows only the chunks whose names begin with `@`.
  package.preload[path:gsub("%.lua$", ""):gsub("/", ".")] = assert(load(source, "=" .. path))
end
return require("tickwright.loader").load(project)
