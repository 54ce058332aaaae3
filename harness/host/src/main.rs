fn main() -> std::process::ExitCode {
    tenterhook::main()
}
