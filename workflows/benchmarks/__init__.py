"""Speed, memory and accuracy. Run one at a time, on a machine that is otherwise idle."""
