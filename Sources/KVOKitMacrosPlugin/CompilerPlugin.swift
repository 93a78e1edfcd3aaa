#if Macros && TOOLCHAIN_SYNTAX
  @_spi(PluginMessage) import SwiftCompilerPluginMessageHandling
  import SwiftSyntaxMacros

  /// Stands in for the protocol in SwiftCompilerPlugin, the one module of swift-syntax that a toolchain lacks.
  protocol CompilerPlugin {
    init()
    var providingMacros: [any Macro.Type] { get }
  }

  extension CompilerPlugin {
    static func main() throws {
      let provider = MacroProvider(macros: Self().providingMacros)
      try CompilerPluginMessageListener(connection: StandardIOMessageConnection(), provider: provider).main()
    }
  }

  private struct MacroProvider: PluginProvider {
    let macros: [any Macro.Type]

    func resolveMacro(moduleName: String, typeName: String) throws -> any Macro.Type {
      let name: String = "\(moduleName).\(typeName)"
      guard let macro: any Macro.Type = macros.first(where: { String(reflecting: $0) == name }) else {
        throw MacroExpansionErrorMessage("the plugin has no macro \(name)")
      }
      return macro
    }
  }
#endif
