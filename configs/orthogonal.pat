# Three pairs. The inputs are mutually orthogonal, and so are the targets.
a  + + + + - - - -  |  + - + - + - + -
b  + + - - + + - -  |  + - - + + - - +
c  + - + - - + - +  |  + + - - - - + +
