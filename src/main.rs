mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Infallible = allocator::Infallible;

fn main() -> std::process::ExitCode {
    allocator::tune();
    robotgate::cli::main()
}
