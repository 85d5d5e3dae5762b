// Keeps goroutines busy on their small stacks. cgo makes the program one that can be traced.
package main

import "C"
import "fmt"

func main() {
	sums := make(chan int)
	for i := 0; i < 100; i++ {
		go func() {
			sum := 0
			for j := 0; j < 3000000; j++ {
				sum += j % 7
			}
			sums <- sum
		}()
	}
	total := 0
	for i := 0; i < 100; i++ {
		total += <-sums
	}
	fmt.Println(total)
}
