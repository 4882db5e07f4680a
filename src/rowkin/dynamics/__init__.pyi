from .model import AgentModel as AgentModel, Parameter as Parameter
