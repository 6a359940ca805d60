/// The smallest plugin, with one system named `only`. `items` go into its module, and `run` is
/// the body of its function.
pub fn text_guest(items: &str, run: &str) -> Vec<u8> {
    let text = format!(
        r#"(component
  (import "tickwright:plugin/declarations@1.0.0" (instance $declarations
    (export "system" (type $system (sub resource)))
    (export "[constructor]system" (func (param "name" string) (result (own $system))))))
  (core module $text (memory (export "memory") 1) (data (i32.const 0) "only"))
  (core instance $text (instantiate $text))
  (core func $new (canon lower (func $declarations "[constructor]system") (memory (core memory $text "memory"))))
  (core module $code
    (import "host" "new" (func $new (param i32 i32) (result i32)))
    {items}
    (func (export "declare") (drop (call $new (i32.const 0) (i32.const 4))))
    (func (export "run") (param i32 i32 f32) {run})
    (func (export "ask") (param i32 f32) (result i32) (i32.const 1)))
  (core instance $code (instantiate $code (with "host" (instance (export "new" (func $new))))))
  (func $declare (canon lift (core func $code "declare")))
  (func $run (param "system" u32) (param "rows" u32) (param "dt" f32) (canon lift (core func $code "run")))
  (func $should (param "system" u32) (param "dt" f32) (result bool) (canon lift (core func $code "ask")))
  (func $count (param "system" u32) (param "dt" f32) (result u32) (canon lift (core func $code "ask")))
  (instance $systems
    (export "declare" (func $declare)) (export "run" (func $run))
    (export "should-run" (func $should)) (export "count-chunks" (func $count)))
  (export "tickwright:plugin/systems@1.0.0" (instance $systems)))"#
    );
    wat::parse_str(text).unwrap()
}
