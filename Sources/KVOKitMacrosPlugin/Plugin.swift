#if Macros
  import SwiftSyntaxMacros

  #if !TOOLCHAIN_SYNTAX
    import SwiftCompilerPlugin
  #endif

  @main
  struct Plugin: CompilerPlugin {
    let providingMacros: [any Macro.Type] = [
      KeyValueObservableMacro.self, UnobservedMacro.self, AccessorsMacro.self,
      BatchedSetterMacro.self, DirectAccessMacro.self,
    ]
  }
#else
  /// SwiftPM builds every target of the root package, also one that only a trait needs.
  @main
  struct Plugin {
    static func main() {}
  }
#endif
